"""The local web page: HTTP over `Library`, with the front end in `static`."""
