"""Where requests are sent, and where calls are run. Start at `model`, the interface.

`connect` makes a `connection`, which tries a turn in `attempts`. `loop` asks for turns,
and has `running` run their calls. `jobs` is where a handler is entered.

The logic is written once, as coroutines, and `waiting` lets blocking code drive them.
"""
