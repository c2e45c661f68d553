package words

import "testing"

func TestCovers(t *testing.T) {
	chart := Set{}
	chart.Add(`{{ printf "%s-headless" .Release.Name }}`)
	chart.AddValues(map[string]any{"image": "redis:7.2", "password": "hunter22"}, func(path string) bool { return path == "image" })
	for text, want := range map[string]bool{
		"redis-HEADLESS": true, "redis:2.7": true, "password": true, "ClusterFirst": true, "terminationGracePeriodSeconds": true,
		"hunter22": false, "redis:71": false, "head": false,
	} {
		if Covers(text, chart, Values(), Fields()) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestPieces(t *testing.T) {
	secrets := NewSecrets([]string{"admin-user-data-2024", "a!7", "postgres"})
	for value, want := range map[string]bool{
		"ad": true, "ADMIN-USER": true, "data": true, "x-user-data-x": true, "u:a!7@host": true, "image: postgres": true, "the admin": true,
		// These occur in a secret too, but as they would in any.
		"a": false, "7": false, "use": false, "user name": false, "ba!7": false,
	} {
		if secrets.HasPiece(value) != want {
			t.Errorf("%s: want %v", value, want)
		}
	}
}
