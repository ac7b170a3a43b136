"""The host of the page on the static site. It runs in a web worker."""
