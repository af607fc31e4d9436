"""Where a template's vertices go when it is wrapped onto a target."""
