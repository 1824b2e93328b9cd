"""The pages that run in a browser, and the one server behind them."""
