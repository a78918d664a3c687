# The server's own checks.

SERVER_LIBS += -lgnutls
