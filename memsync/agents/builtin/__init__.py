"""A module for each agent, which defines `AGENT`. No list names them: they are found by being here."""
