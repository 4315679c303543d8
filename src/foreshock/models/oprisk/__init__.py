"""Capital as a quantile of any network's cost node, and error rates from audits."""
