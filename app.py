"""The Space's entry point. Elsewhere it is the same as `roadlens serve`."""

from roadlens.web import serve

if __name__ == "__main__":
    serve()
