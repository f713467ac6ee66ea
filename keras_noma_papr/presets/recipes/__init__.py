"""Each module has `RECIPES`, from preset names to functions that train them in a `RunFolder`."""
