package supervise

import (
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"

	"helm-secrets-diff/internal/exit"
)

const (
	memoryVariable = "HELM_SECRETS_DIFF_MAX_MEMORY_MB"
	defaultBudget  = 4 << 30

	// Helm bounds include but not tpl, whose every level also copies the
	// chart's templates: a small chart fills the stack first, a large one the
	// heap. Helm's deepest legal include needs less than runawayStack.
	runawayStack = 64 << 20
	deepStack    = 8 << 20
	deepHeap     = 600 << 20
	// usualStack is allowed for each goroutine: only their sum can be read.
	usualStack = 64 << 10
)

// memoryBudget stays below a container's limit, where the kernel would kill
// the process without a word.
func memoryBudget() (uint64, error) {
	if given := os.Getenv(memoryVariable); given != "" {
		megabytes, err := strconv.ParseUint(given, 10, 32)
		if err != nil || megabytes == 0 {
			return 0, exit.Usage.Errorf("%s is %q", memoryVariable, given).Try("give a whole number of megabytes")
		}
		return megabytes << 20, nil
	}
	budget := uint64(defaultBudget)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		content, _ := os.ReadFile(path)
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(content)), 10, 64); err == nil {
			budget = min(budget, limit/10*9)
		}
	}
	return budget, nil
}

func checkMemory(budget uint64) error {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	metrics.Read(samples)
	used := samples[0].Value.Uint64() - samples[1].Value.Uint64()
	stack := samples[2].Value.Uint64()
	stack -= min(stack, uint64(runtime.NumGoroutine())*usualStack)
	switch {
	case stack > runawayStack, stack > deepStack && used > min(deepHeap, budget):
		return exit.Render.Errorf("rendering recursed without end and was stopped").
			Try("look for a value that passes itself to tpl, or a template that calls itself")
	case used > budget:
		return exit.Internal.Errorf("out of memory: the run needs more than %d MB", budget>>20).
			Try("look for a template that builds an enormous value, or raise %s", memoryVariable)
	}
	return nil
}
