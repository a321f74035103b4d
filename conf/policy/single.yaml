# One model call decides from the nearest listings.
name: single
