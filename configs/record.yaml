# Records an H.264 camera as it comes, and takes a picture a second from the same connection:
#
#   pipeline run configs/record.yaml rtsp://user:password@camera.local/stream
#
# It needs GStreamer's "good" plugins, and h264parse from the "bad" ones. For HEVC, write 265 in place of 264.
version: 1
vars:
  output: out
pipelines:
  record:
    stages:
      - rtspsrc: {location: "${row.path}", protocols: tcp, latency: 200}
      - rtph264depay
      - h264parse
      - tee:
          # A file every ten minutes.
          - - splitmuxsink: {location: "${output}/{name}/video/{utc:%Y%m%d/%H%M%S}.mp4", max-size-time: 600000000000}
          - - nvdec
            - videorate: {max-rate: 1, drop-only: true}
            - colorconv
            - nvjpegenc: {quality: 85}
            - framesink: {location: "${output}/{name}/frames/{utc:%Y%m%d/%H%M%S.%f}.jpg", max-age: 24h}
