"""The ways of reaching a receiver.

To add one, give `Receiver` a key that is annotated with `CHANNEL_KEY`, and write a file of the
same name here. It sets `CHANNEL` to a subclass of `DirectChannel`, as `webhook.py` does.
"""
