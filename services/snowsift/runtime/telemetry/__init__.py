"""These modules report logs, metrics, traces and health.

None is given a request, a reply or a foreign error.
"""
