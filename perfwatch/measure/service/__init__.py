"""Web services: a freshly started server on each side, and the requests that both answer."""
