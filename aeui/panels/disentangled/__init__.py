"""Which dimension of the code carries which factor of the data."""
