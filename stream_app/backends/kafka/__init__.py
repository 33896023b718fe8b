"""Cluster mode.

for everyone   log -> connection -> producer, failover; topics, marks
for clients    cluster
for workers    worker -> agents (Faust) -> owner -> publisher; guards, health, log_lines
"""
