"""Private: a Go Text Protocol (version 2) engine around any agent."""

from go_rl.frontends.gtp.commands import GtpServer

__all__ = ["GtpServer"]
