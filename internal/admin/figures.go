package admin

// Figures says of a reply's fields whether each is the "cluster"'s or this
// "replica"'s. A proxy that is in no cluster leaves it out.
type Figures map[string]string

func poolFigures(h Health) Figures {
	return figures(h, []string{"summary", "status", "pinned", "scopes", "models", "forecast", "budgets"},
		[]string{"in_flight", "threads", "activity", "outcomes"})
}

func usageFigures(h Health) Figures {
	return figures(h, []string{"windows"}, []string{"total", "by_day", "by_hour", "by_account", "by_model", "by_client_key"})
}

// figures calls nothing the cluster's while the replica is out of touch with it.
func figures(h Health, shared, own []string) Figures {
	if h.Replica == "" {
		return nil
	}
	f := Figures{}
	for _, field := range append(own, shared...) {
		f[field] = "replica"
	}
	if h.ClusterError == "" {
		for _, field := range shared {
			f[field] = "cluster"
		}
	}
	return f
}
