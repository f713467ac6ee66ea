"""The NOMA links, and the parts that they are made of."""
