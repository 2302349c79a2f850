# framepipe for GPU hosts. This image has never been built; docs/getting-started.md says what has been tried.
#
#   docker build -t framepipe .
#   docker run --rm --gpus all framepipe doctor --need-gpu

FROM golang:1.26-bookworm AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
# The nvJPEG of CUDA 12 works with drivers before 580 too. Not CUDA_VERSION, which NVIDIA's runtime reads.
ARG CUDA=12
WORKDIR /src
COPY . .
RUN make deps && make deb GPU=required CUDA_VERSION=$CUDA

FROM debian:bookworm-slim
RUN --mount=from=build,source=/src/dist,target=/packages \
    apt-get update && apt-get install -y --no-install-recommends /packages/*.deb ca-certificates \
      gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good && \
    rm -rf /var/lib/apt/lists/*
# Without video, the container gets no NVDEC.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,video,utility
WORKDIR /data
ENTRYPOINT ["pipeline"]
