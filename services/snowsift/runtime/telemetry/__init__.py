"""Logs, metrics, traces and health. None of them is given a request, a reply or a foreign error."""
