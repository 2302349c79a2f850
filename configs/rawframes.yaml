# MMAction2's raw frames: videos/class/video.mp4 becomes class/video/img_00001.jpg and so on.
#
#   pipeline run configs/rawframes.yaml videos -o rawframes
version: 1
vars:
  output: out
pipelines:
  rawframes:
    inputs: [../samples]
    stages:
      - nvdecsrc
      - colorconv: {short-side: 256}
      - nvjpegenc: {quality: 90}
      - framesink: {location: "${output}/{name}/img_{n:05}.jpg", start-number: 1}
