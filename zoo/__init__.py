"""The model zoo: model folders, the Hub, and the one runtime that every model runs on."""
