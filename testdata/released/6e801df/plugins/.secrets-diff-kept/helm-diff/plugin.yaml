name: diff
version: 3.9.0
platformCommand: [{command: echo their diff}]
