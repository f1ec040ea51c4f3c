"""Private: the browser board. The server is the referee, and the page in `static/` only draws and asks."""
