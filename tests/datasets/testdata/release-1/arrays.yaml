version: 1
vars: {output: out}
pipelines:
  arrays:
    inputs: ["@clips.csv"]
    stages:
      - nvdecsrc: {start: "${row.start}", end: "${row.end}"}
      - colorconv: {width: 16, format: RGB}
      - framesink: {location: "${output}/{name}.npy"}
