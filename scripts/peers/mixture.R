# Fits mda models, keeps them and asks them, until standard input ends. mixture.py is the other side.
# Each answer is one line: the seconds that mda took and a label for each query, or "error".
suppressMessages(library(mda))
set.seed(0)
input <- file("stdin", "rb")
read <- function(n) readBin(input, "double", n)
models <- list()

while (length(request <- read(4))) { # the model's slot, rows, columns, and classes (0 to predict)
  x <- matrix(read(request[2] * request[3]), request[2], byrow = TRUE)
  fitting <- request[4] > 0
  if (fitting) {
    y <- factor(read(request[2]))
    subclasses <- read(request[4])
  }
  start <- Sys.time() # proc.time counts whole milliseconds, too coarse for one row
  answer <- try(silent = TRUE, if (fitting) mda(y ~ x, subclasses = subclasses) else predict(models[[request[1]]], x))
  seconds <- as.double(Sys.time()) - as.double(start)
  if (inherits(answer, "try-error")) {
    cat("error\n")
  } else if (fitting) {
    models[[request[1]]] <- answer
    cat(seconds, "\n")
  } else {
    cat(seconds, paste(ifelse(is.na(answer), levels(answer)[1], as.character(answer)), collapse = " "), "\n")
  }
  flush(stdout())
}
