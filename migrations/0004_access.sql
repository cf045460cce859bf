-- API keys, the dashboard's sessions, the audit log, and the answers to idempotent requests.

-- A key is revoked and never deleted, so a store that has had one never opens again.
create table api_keys (
    id uuid primary key,
    name text not null,
    role text not null check (role in ('read', 'submit', 'admin')),
    hash text not null unique,
    hint text not null,
    created_at timestamptz not null default now(),
    revoked_at timestamptz
);

create table sessions (
    hash text primary key,
    key_id uuid not null references api_keys,
    expires_at timestamptz not null
);

create table audit (
    id bigint generated always as identity primary key,
    created_at timestamptz not null default now(),
    actor text not null,
    key_id uuid,
    action text not null,
    subject text not null,
    detail jsonb not null
);

-- A row commits together with what its request created.
create table answers (
    key_id uuid,
    idempotency_key text,
    fingerprint text not null,
    answer text not null,
    created_at timestamptz not null default now(),
    primary key (key_id, idempotency_key)
);
