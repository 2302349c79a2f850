# Every frame as a WebDataset sample, a .jpg and a .json, in shards that all inputs share.
# For a sample of 16 frames for each input:
#
#   pipeline run configs/webdataset.yaml videos --set nvdecsrc.count=16 --set framesink.sample=input
version: 1
vars:
  output: out
pipelines:
  shards:
    inputs: [../samples]
    stages:
      - nvdecsrc
      - colorconv
      - nvjpegenc: {quality: 90}
      - framesink: {location: "${output}/shard-{shard:06}.tar", shard-size: 256MB}
