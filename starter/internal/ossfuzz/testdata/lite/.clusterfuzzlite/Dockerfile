FROM gcr.io/oss-fuzz-base/base-builder
# An old base image has no compiler cache.
RUN rm /usr/bin/ccache
COPY . $SRC/scale
WORKDIR $SRC/scale
COPY .clusterfuzzlite/build.sh $SRC/
