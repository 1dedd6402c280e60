"""Pictures of data sets and architectures, for choosing among them."""
