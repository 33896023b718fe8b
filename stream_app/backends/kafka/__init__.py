"""Cluster mode.

for everyone   connection, topics, marks, log
for clients    cluster
for workers    worker -> agents (Faust) -> owner -> publisher; guards, monitoring
"""
