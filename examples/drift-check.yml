# Copy this to .github/workflows/ in a project where `memsync init` has run, and set the repository
# variable MEMSYNC_SOURCE to what you install memsync from. The check needs no remote and no secret.
name: Agent files agree
on: [push, pull_request]
permissions:
  contents: read
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$MEMSYNC_SOURCE"
        env:
          MEMSYNC_SOURCE: ${{ vars.MEMSYNC_SOURCE }}
      # Exits 2 when the agents' copies differ.
      - run: memsync sync --strategy fail --dry-run
