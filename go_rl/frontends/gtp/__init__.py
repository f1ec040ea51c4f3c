"""Private: a Go Text Protocol (version 2) engine around any agent."""
