apiVersion: v2
name: banner
description: Serves the line at the top of the shop's pages.
version: 0.1.0
