# The benchmarks. scripts/build.mk includes this.

.PHONY: bench bench-tools bench-page bench-reload bench-scale bench-shots bench-engines
# It has GOPs of 250 and 50 frames. The second repeats the start of the first, and so takes no room in the GPU bundle.
build/clip.mp4: scripts/bench.mk
	@scripts/install-deps test
	ffmpeg -v error -y -f lavfi -i 'testsrc2=s=1920x1080:r=30,noise=alls=6:allf=t' -frames:v 250 -c:v libx264 -preset fast -sc_threshold 0 \
		-b:v 2M -pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709 $(@D)/gop.mp4
	ffmpeg -v error -y -stream_loop 1 -i $(@D)/gop.mp4 -frames:v 300 -c copy $@
CLIP ?= build/clip.mp4

build/bench-inputs/done: bench/make-inputs
	@scripts/install-deps test
	bench/make-inputs $(@D)
	@touch $@

build/floor: bench/floor/floor.c
	mkdir -p $(@D) && $(CC) -O2 -Wall -Wextra -Werror -fopenmp -o $@ $< $(shell pkg-config --cflags --libs libavformat libavcodec libavutil libjpeg)

# A peer that cannot be had is shown as not measured. Debian's OpenCV and PyAV are years older than these.
GST_LIBAV := $(CACHE)/gst-libav-$(CODENAME)
PEERS := $(CACHE)/peers-opencv-4.13-av-17-torchcodec-0.10
COMMA := ,
wants-tool = $(if $(TOOLS),$(filter $(1),$(subst $(COMMA), ,$(TOOLS))),all)
bench-tools:
	@scripts/install-deps test
	@$(if $(call wants-tool,gstreamer%),[ -d $(GST_LIBAV) ] || { mkdir -p $(CACHE) && scripts/install-deps gst-libav $(GST_LIBAV); } || true)
	@$(if $(PEER_PYTHON),,$(if $(call wants-tool,opencv pyav torchcodec),ls $(PEERS)/conda-meta/torchcodec-*.json >/dev/null 2>&1 || \
		micromamba create -q -y -p $(PEERS) -c conda-forge 'py-opencv=4.13=headless*' av=17 pillow 'torchcodec=0.10=cpu*' 'torchvision=*=cpu*' || true))

# Only a whole run rewrites the docs, unless PAGE says otherwise. Paths go by the environment, where the shell leaves them whole.
OWN_CLIP := $(filter-out file,$(origin CLIP))
bench bench-page: export PAGE ?= $(if $(OWN_CLIP)$(JOBS)$(TOOLS)$(ROUNDS)$(PEER_ROUNDS),build/bench,docs)/performance.md
bench: all bench-tools build/floor $(if $(OWN_CLIP),$(filter build/clip.mp4,$(CLIP)),$(if $(INPUTS),,build/bench-inputs/done))
	G_DEBUG= go run ./bench/peers $(if $(OWN_CLIP),-clip "$$CLIP",-inputs "$${INPUTS:-build/bench-inputs}") -page "$$PAGE" \
		-jobs "$$JOBS" -tools "$$TOOLS" $(ROUNDS:%=-rounds %) $(PEER_ROUNDS:%=-peer-rounds %) \
		-python "$${PEER_PYTHON:-$(PEERS)/bin/python}" -gst-libav $(GST_LIBAV)/usr/lib -derived $(CACHE)/bench-inputs

bench-page:
	go run ./bench/peers -render -page "$$PAGE"

bench-reload: all test-tools
	FRAMEPIPE_TEST_ALL=1 go test -run '^$$' -bench SaveToFirstFrame -benchtime 100x ./tests/live

bench-scale: all
	@scripts/install-deps test
	go run ./bench/scale

# The films are kept in build/bench-shots. Remove that after a change to how they are made.
bench-shots: all
	@scripts/install-deps test
	go run ./bench/shots -footage "$${FOOTAGE:-../shared/videos}" -set "$${SET:-test}"

bench-engines: doubles
	LD_LIBRARY_PATH=$(CURDIR)/build/doubles DOUBLE_CARD_MB=80000 DOUBLE_FRAME_US=40000 go test -run '^$$' -bench BusyEngines -benchtime 1x ./tests/doubles
