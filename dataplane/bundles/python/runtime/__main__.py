"""A process that the node starts. It takes orders on standard input, which is a socket, until that closes."""

from penstock_worker.orders import serve

serve()
