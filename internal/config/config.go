// Package config reads and checks the settings, and knows the files of a home.
package config

import "time"

// OpenAI names the provider of ChatGPT logins and OpenAI keys.
const OpenAI = "openai"

// Config is a whole, checked set of settings, with every default filled in and
// every path made absolute. Nothing changes it after Load.
type Config struct {
	Listen       string              `yaml:"listen"`
	AllowedHosts []string            `yaml:"allowed_hosts"`
	RequireKey   bool                `yaml:"require_key"`
	TLS          TLS                 `yaml:"tls"`
	Log          Log                 `yaml:"log"`
	ChatGPT      ChatGPT             `yaml:"chatgpt"`
	Network      Network             `yaml:"network"`
	Pool         Pool                `yaml:"pool"`
	Accounts     []Account           `yaml:"accounts"`
	Providers    map[string]Provider `yaml:"providers"` // always has OpenAI
	Combos       map[string]Combo    `yaml:"combos"`
	Catalog      Catalog             `yaml:"catalog"`
	ClientKeys   []ClientKey         `yaml:"client_keys"`
	Timeouts     Timeouts            `yaml:"timeouts"`
	Limits       Limits              `yaml:"limits"`
	Usage        Usage               `yaml:"usage"`
	Alerts       Alerts              `yaml:"alerts"`
	Cluster      Cluster             `yaml:"cluster"`
}

// TLS names the certificate that the proxy serves with, if any.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Log sets how much is logged, and in which form.
type Log struct {
	Level  string `yaml:"level"`  // debug, info, warn, error
	Format string `yaml:"format"` // auto, console, json
}

// ChatGPT locates the backend of ChatGPT logins. No URL ends in a slash.
type ChatGPT struct {
	BaseURL string `yaml:"base_url"`
	AuthURL string `yaml:"auth_url"`
}

// Network shapes the one transport of all outbound calls.
type Network struct {
	Proxy  string `yaml:"proxy"`
	CAFile string `yaml:"ca_file"`
}

// Pool is the routing policy.
type Pool struct {
	Strategy        string              `yaml:"strategy"`
	SwitchThreshold Percent             `yaml:"switch_threshold"`
	StickyLimit     int                 `yaml:"sticky_limit"`
	CacheAffinity   bool                `yaml:"cache_affinity"`
	ExcludedPlans   []string            `yaml:"excluded_plans"` // in lower case
	UseCodexLogin   bool                `yaml:"use_codex_login"`
	Scopes          map[string][]string `yaml:"scopes"`
	Recheck         time.Duration       `yaml:"recheck"`
	MaxWait         time.Duration       `yaml:"max_wait"`
	Compaction      string              `yaml:"compaction"`        // native, portable
	OnLockedHistory string              `yaml:"on_locked_history"` // fail, drop
	ReportPoolUsage bool                `yaml:"report_pool_usage"` // Codex is told the pool's usage, not one account's
}

// Account declares an account, or adds settings to a file under accounts/.
type Account struct {
	ID              string  `yaml:"id"`
	Provider        string  `yaml:"provider"`
	AuthFile        string  `yaml:"auth_file"`
	APIKey          string  `yaml:"api_key"`
	APIKeyEnv       string  `yaml:"api_key_env"`
	Priority        int     `yaml:"priority"`
	MaxUsagePercent Percent `yaml:"max_usage_percent"` // 0: no cap
	MaxConcurrent   int     `yaml:"max_concurrent"`    // 0: no limit
	DailyBudgetUSD  float64 `yaml:"daily_budget_usd"`  // 0: no budget
	Overflow        *bool   `yaml:"overflow"`          // nil: true for an OpenAI key
}

// Provider is a base URL and a wire format.
type Provider struct {
	BaseURL         string            `yaml:"base_url"`
	API             string            `yaml:"api"` // responses, chat
	APIKey          string            `yaml:"api_key"`
	APIKeyEnv       string            `yaml:"api_key_env"`
	Headers         map[string]string `yaml:"headers"`
	Query           map[string]string `yaml:"query"`
	Timeouts        ProviderTimeouts  `yaml:"timeouts"`
	AutoReviewModel string            `yaml:"auto_review_model"`
	Models          []Model           `yaml:"models"`
}

// ProviderTimeouts replaces Timeouts for one provider.
type ProviderTimeouts struct {
	Headers time.Duration `yaml:"headers"` // always filled in
}

// Model declares what discovery cannot tell of a provider's model.
type Model struct {
	ID                     string   `yaml:"id"`
	DisplayName            string   `yaml:"display_name"`
	ContextWindow          int      `yaml:"context_window"`
	EffectiveContextWindow int      `yaml:"effective_context_window"`
	AutoCompactLimit       int      `yaml:"auto_compact_limit"`
	ReasoningEfforts       []string `yaml:"reasoning_efforts"` // nil: unknown; empty: no effort control
	InputModalities        []string `yaml:"input_modalities"`
	ContextTier            string   `yaml:"context_tier"`
	VideoProcessing        string   `yaml:"video_processing"`
	AutoReviewModel        string   `yaml:"auto_review_model"`
	Price                  *Price   `yaml:"price"`
}

// Price is in dollars for a million tokens.
type Price struct {
	Input       float64  `yaml:"input"`
	CachedInput *float64 `yaml:"cached_input"` // nil: as Input
	Output      float64  `yaml:"output"`
}

// Combo is a virtual model that one of several real ones serves.
type Combo struct {
	Targets           []Target `yaml:"targets"`
	Strategy          string   `yaml:"strategy"`
	StickyLimit       int      `yaml:"sticky_limit"`
	DefaultEffort     string   `yaml:"default_effort"`
	DefaultEffortMode string   `yaml:"default_effort_mode"` // fallback, force
	EffortMode        string   `yaml:"effort_mode"`         // strict, adaptive
	Alias             string   `yaml:"alias"`
	NativeAlias       bool     `yaml:"native_alias"`
	DisplayName       string   `yaml:"display_name"`
}

// Target is one real model of a combo.
type Target struct {
	Provider string `yaml:"provider"`
	Model    string `yaml:"model"`
	Weight   int    `yaml:"weight"`
}

// Catalog steers the model list and `ocx sync`.
type Catalog struct {
	ManageCodexConfig    bool   `yaml:"manage_codex_config"`
	MultiAgentMode       string `yaml:"multi_agent_mode"` // v1, v2, default; always filled in
	AdvisoryAcknowledged int    `yaml:"advisory_acknowledged"`
}

// ClientKey lets a client in. SHA256 is filled in from KeyEnv's value too.
type ClientKey struct {
	Name              string   `yaml:"name"`
	KeyEnv            string   `yaml:"key_env"`
	SHA256            string   `yaml:"sha256"`   // lower-case hex
	Models            []string `yaml:"models"`   // patterns with *; none: any
	Accounts          []string `yaml:"accounts"` // none: any
	RequestsPerMinute int      `yaml:"requests_per_minute"`
	DailyBudgetUSD    float64  `yaml:"daily_budget_usd"`
}

// Timeouts bounds each wait of a turn, and the wait for turns at shutdown.
type Timeouts struct {
	Headers   time.Duration `yaml:"headers"`
	Hold      time.Duration `yaml:"hold"`
	Keepalive time.Duration `yaml:"keepalive"`
	Silence   time.Duration `yaml:"silence"`
	Drain     time.Duration `yaml:"drain"`
	Client    time.Duration `yaml:"client"` // a client that stalls while it sends or reads; 1m
}

// Limits bounds memory.
type Limits struct {
	MaxBody     Size `yaml:"max_body"`
	MaxBuffered Size `yaml:"max_buffered"`
	MaxThreads  int  `yaml:"max_threads"`
}

// Usage steers the ledger.
type Usage struct {
	Retention time.Duration `yaml:"retention"` // 30d
}

// Alerts names the webhook that hears of trouble, if any.
type Alerts struct {
	WebhookURL string  `yaml:"webhook_url"` // a secret
	LowPercent Percent `yaml:"low_percent"` // the pool is low with this much left; 20
}

// Cluster makes this proxy one of several replicas.
type Cluster struct {
	RedisURL  string `yaml:"redis_url"` // may hold a password
	SecretEnv string `yaml:"secret_env"`
}

// Percent is a number from 0 to 100.
type Percent float64

// Size is a number of bytes.
type Size int64
