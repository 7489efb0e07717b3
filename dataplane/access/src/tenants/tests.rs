use super::*;
use crate::Action::{Read, Write};
use crate::Error;

fn at(version: u64) -> Revision {
    Revision { version, ..Revision::default() }
}

fn members(users: &[&Tenant], groups: &[&Tenant]) -> Members {
    let ids = |tenants: &[&Tenant]| Some(tenants.iter().map(|tenant| tenant.id.clone()).collect());
    Members { users: ids(users), groups: ids(groups) }
}

fn user(directory: &mut Directory, name: &str) -> Tenant {
    directory.add_tenant(Kind::User, name.into(), Members::default(), at(0)).unwrap()
}

fn chain(aspect: &str) -> Vec<String> {
    ["/processors/p", "/process-groups/inner", "/process-groups/root"].map(|name| format!("{aspect}{name}")).into()
}

#[test]
fn the_nearest_policy_decides_and_without_one_it_is_no() {
    let mut directory = Directory::default();
    let (ann, bob) = (user(&mut directory, "ann"), user(&mut directory, "bob"));
    let readers = |it: &Directory| ["ann", "bob"].map(|name| it.allows(&User::named(name), Read, &chain("")));
    assert_eq!(readers(&directory), [false, false]);
    directory.add_policy("/process-groups/root".into(), Read, members(&[&ann], &[]), at(0)).unwrap();
    assert_eq!(readers(&directory), [true, false]);
    assert!(!directory.allows(&User::named("ann"), Write, &chain("")));
    assert!(!directory.allows(&User::named("ann"), Read, &chain("/data")));

    let inner = directory.add_policy("/process-groups/inner".into(), Read, members(&[&bob], &[]), at(0)).unwrap();
    assert_eq!(readers(&directory), [false, true]);
    directory.remove_tenant(Kind::User, &bob.id, at(1)).unwrap();
    user(&mut directory, "bob");
    assert_eq!(readers(&directory), [false, false], "an empty policy still decides, and a new bob is another user");
    directory.remove_policy(&inner.id, at(1)).unwrap();
    assert_eq!(readers(&directory), [true, false]);
}

#[test]
fn rights_over_policies_add_up() {
    let mut directory = Directory::default();
    let (ann, bob) = (user(&mut directory, "ann"), user(&mut directory, "bob"));
    directory.add_policy("/policies/process-groups/root".into(), Write, members(&[&ann], &[]), at(0)).unwrap();
    directory.add_policy("/policies/processors/p".into(), Write, members(&[&bob], &[]), at(0)).unwrap();
    let writers = ["ann", "bob", "eve"].map(|name| directory.allows(&User::named(name), Write, &chain("/policies")));
    assert_eq!(writers, [true, true, false]);
}

#[test]
fn a_group_has_its_own_users_and_those_that_a_provider_puts_in_it() {
    let mut directory = Directory::default();
    let ann = user(&mut directory, "ann");
    let staff = directory.add_tenant(Kind::Group, "staff".into(), members(&[&ann], &[]), at(0)).unwrap();
    directory.add_policy("/flow".into(), Read, members(&[], &[&staff]), at(0)).unwrap();
    let claimed = User { identity: "cy".into(), groups: vec!["staff".into()] };
    let users = [User::named("ann"), claimed, User::named("cy"), User::named("staff")];
    assert_eq!(users.map(|user| directory.allows(&user, Read, &["/flow".into()])), [true, true, false, false]);
}

#[test]
fn a_stale_repeated_or_unknown_thing_is_refused() {
    let mut directory = Directory::default();
    let ann = user(&mut directory, "ann");
    let mut rename = |by| directory.update_tenant((Kind::User, &ann.id), Some("anne".into()), Members::default(), by);
    assert!(matches!(rename(at(0)), Err(Error::Conflict(_))));
    assert_eq!(rename(Revision { client: Some("tab".into()), ..at(1) }).unwrap().revision.version, 2);
    assert_eq!(rename(Revision { client: Some("tab".into()), ..at(1) }).unwrap().revision.version, 3);
    for name in ["anne", "", "two\nlines"] {
        assert!(directory.add_tenant(Kind::User, name.into(), Members::default(), at(0)).is_err(), "{name}");
    }
    for resource in
        ["flow", "/flows", "/data/flow", "/processors/", "/restricted-components/all", "/data/data/labels/l"]
    {
        assert!(directory.add_policy(resource.into(), Read, Members::default(), at(0)).is_err(), "{resource}");
    }
    assert!(directory.add_policy("/flow".into(), Read, members(&[], &[&ann]), at(0)).is_err());
    directory.add_policy("/flow".into(), Read, Members::default(), at(0)).unwrap();
    assert!(matches!(directory.add_policy("/flow".into(), Read, Members::default(), at(0)), Err(Error::Conflict(_))));
}

#[tokio::test]
async fn a_change_counts_once_it_is_durable_and_an_administrator_only_while_the_settings_say() {
    let data = tempfile::tempdir().unwrap();
    let (path, flow) = (crate::directory(data.path()), ["/flow".to_owned()]);
    let tenants = Tenants::open(&path, &["CN=ops".into()]).unwrap();
    let grant = |name: &'static str, action| {
        tenants.change(move |directory| {
            let user = user(directory, name);
            directory.add_policy("/flow".into(), action, members(&[&user], &[]), at(0))
        })
    };
    grant("ann", Read).await.unwrap();
    std::fs::create_dir(path.join("tenants.new")).unwrap();
    assert!(grant("bob", Write).await.is_err() && !tenants.allows(&User::named("bob"), Write, &flow));

    let readers = |it: &Tenants| [ADMIN, "CN=ops", "ann"].map(|name| it.allows(&User::named(name), Read, &flow));
    assert_eq!(readers(&tenants), [true, true, true]);
    assert_eq!(readers(&Tenants::open(&path, &[]).unwrap()), [true, false, true]);
    let mut directory = Directory::clone(&tenants.current());
    let admin = directory.tenants(Kind::User).find(|user| user.identity == ADMIN).unwrap().id.clone();
    assert!(matches!(directory.remove_tenant(Kind::User, &admin, at(0)), Err(Error::Conflict(_))));
}

#[tokio::test]
async fn a_damaged_file_leaves_only_the_administrators_and_is_not_overwritten() {
    let data = tempfile::tempdir().unwrap();
    std::fs::write(data.path().join("tenants"), "damaged").unwrap();
    let tenants = Tenants::open(data.path(), &[]).unwrap();
    assert_eq!([ADMIN, "ann"].map(|name| tenants.allows(&User::named(name), Read, &["/flow".into()])), [true, false]);
    let refusal = tenants.change(|directory| Ok(user(directory, "ann"))).await.err().unwrap();
    assert!(refusal.to_string().contains("tenants is damaged"), "{refusal}");
    assert_eq!(std::fs::read(data.path().join("tenants")).unwrap(), b"damaged");
}
