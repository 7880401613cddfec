FROM gcr.io/oss-fuzz-base/base-builder
COPY . $SRC/project
WORKDIR $SRC/project
COPY .clusterfuzzlite/build.sh .clusterfuzzlite/target.c $SRC/
