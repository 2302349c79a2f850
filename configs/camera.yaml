# Watches a camera: a picture a second for a day, and the latest picture under one name.
# As it is, it plays the sample over and over. For a real camera, name it:
#
#   pipeline run configs/camera.yaml rtsp://user:password@camera.local/stream --listen 9090
#
# Edit and save this file while it runs, and the run changes.
version: 1
vars:
  output: out
pipelines:
  camera:
    inputs: [../samples/sample.mp4]
    stages:
      # realtime and loop make a file act as a camera, and do nothing to a real one.
      - nvdecsrc: {realtime: true, loop: true, fps: 1}
      - tee:
          - - colorconv: {name: full}
            - nvjpegenc: {name: full-jpeg, quality: 85}
            - framesink:
                name: archive
                location: "${output}/{name}/{utc:%Y%m%d/%H%M%S.%f}.jpg"
                max-age: 24h
                max-bytes: 10GB
          - - colorconv: {name: small, short-side: 180}
            - nvjpegenc: {name: small-jpeg, quality: 75}
            - framesink: {name: latest, location: "${output}/{name}/latest.jpg", update: true}
