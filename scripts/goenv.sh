# One set of build flags for everything, so that Go's cache is shared: a cold
# build of the dependencies takes minutes.
export CGO_ENABLED=0
export GOFLAGS="-trimpath -buildvcs=false"
