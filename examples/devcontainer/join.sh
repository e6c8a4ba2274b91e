#!/bin/sh
# Joins $MEMSYNC_REMOTE from an empty home, as a guest of the invite in $MEMSYNC_INVITE. A guest is trusted at
# once and gets the repository's key, and your devices clear it away when it has been idle for a week.
set -e
: "${MEMSYNC_INVITE:?set it on the host to what memsync devices invite devcontainer prints}"
# Each build is a device of its own, so the name says which. Name the agents, since none may be installed yet.
memsync setup --yes --name "devcontainer-$(printf %.12s "$(hostname)")" --providers claude-code
# A container can be thrown away in mid-session, so do not wait for the session's end.
memsync hooks install --each-turn
