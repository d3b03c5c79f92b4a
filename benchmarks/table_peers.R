# Fits deconvolveR and ashr to the tables in a CSV, and writes each fitted distribution.
# Usage: Rscript table_peers.R tables.csv fits.csv
# A table has columns mean and se, and successes and trials if its outcomes are 0/1.
suppressMessages({
  library(deconvolveR)
  library(ashr)
})

# Efron's g-model with the package's default spline and penalty. It takes binomial counts, or
# normal noise of one known size.
fit_deconvolver <- function(table) {
  if (!anyNA(table$trials)) {
    x <- seq(0.005, 0.995, length.out = 100)
    fit <- deconv(tau = x, X = cbind(table$trials, table$successes), family = "Binomial")
  } else {
    se <- sqrt(mean(table$se^2))
    z <- (table$mean - mean(table$mean)) / se
    tau <- seq(min(z), max(z), length.out = 100)
    fit <- deconv(tau = tau, X = z, family = "Normal")
    x <- mean(table$mean) + se * tau
  }
  data.frame(x = x, mass = fit$stats[, "g"], cdf_se = fit$stats[, "SE.G"])
}

# A unimodal mixture of uniforms, free to be skewed, with its mode estimated.
fit_ashr <- function(table) {
  if (!anyNA(table$trials)) {
    edges <- seq(-1e-9, 1 + 1e-9, length.out = 1001)
    fit <- ash(rep(0, nrow(table)), 1, lik = lik_binom(table$successes, table$trials),
               mixcompdist = "halfuniform", mode = "estimate", outputlevel = "fitted_g")
  } else {
    edges <- seq(min(table$mean), max(table$mean), length.out = 1001)
    fit <- ash(table$mean, table$se, mixcompdist = "halfuniform", mode = "estimate",
               outputlevel = "fitted_g")
  }
  below <- as.vector(mixcdf(fit$fitted_g, edges))
  data.frame(x = (edges[-1] + edges[-1001]) / 2, mass = pmax(diff(below), 0), cdf_se = NA)
}

paths <- commandArgs(trailingOnly = TRUE)
tables <- read.csv(paths[1])
peers <- list(deconvolveR = fit_deconvolver, ashr = fit_ashr)
fits <- list()
for (table in split(tables, tables$run)) {
  for (method in names(peers)) {
    fit <- suppressWarnings(peers[[method]](table))
    fits[[length(fits) + 1]] <- cbind(run = table$run[1], method, fit)
  }
}
write.csv(do.call(rbind, fits), paths[2], row.names = FALSE)
