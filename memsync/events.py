"""The words that follow `memsync hook`. Installed hooks and schedules hold them, so they never change."""

START, END, TURN = "session-start", "session-end", "turn-end"
PROMPT = "turn-start"
TURNS = (PROMPT, TURN)
CHECKPOINT = "checkpoint"  # of a project's workspace memory
TIMER = "timer"  # what a scheduler runs
LIVE = "live"  # what it keeps running in place of that
WORK = "work"  # the detached process that serves the other hooks' requests
