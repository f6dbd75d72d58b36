# Fits rpart to each line of JSON on standard input, and answers with a line for purecart.testing.from_rpart.
library(rpart)
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  job <- jsonlite::fromJSON(line)
  table <- data.frame(lapply(job$columns, function(x) if (is.character(x)) factor(x) else as.numeric(x)))
  weights <- job$weights
  answer <- tryCatch({
    fit <- rpart(y ~ ., table, weights, method = job$method, control = do.call(rpart.control, job$control),
                 na.action = na.pass)
    fit$splits[] <- sprintf("%.17g", fit$splits); fit$frame$yval <- sprintf("%.17g", fit$frame$yval)
    parts <- c(fit[c("frame", "splits", "csplit", "control")], attributes(fit))
    c(parts, list(variables = rownames(fit$splits)))
  }, error = function(error) list(error = conditionMessage(error)))
  cat(jsonlite::toJSON(answer, digits = NA), "\n")
  flush(stdout())
}
