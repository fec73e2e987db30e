#!/bin/sh
exec crun --cgroup-manager=disabled "$@"
