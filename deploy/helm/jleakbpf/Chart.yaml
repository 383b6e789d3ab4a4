apiVersion: v2
name: jleakbpf
description: Finds leaks in the JVMs of every pod, with no change to their images
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
