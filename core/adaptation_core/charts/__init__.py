"""Charts as plain data, drawn by Bokeh on the page and as SVG in reports and saved images."""
