//! Tells what the radio hears now from what BlueZ remembers.
//!
//! BlueZ keeps a device's last data for as long as it keeps the device. So data counts only if it
//! comes in a signal, or belongs to a device that BlueZ has created during this scan.

use std::{collections::HashMap, pin::Pin};

use btleplug::{
    api::{Central, CentralEvent, CentralState, Peripheral, PeripheralProperties, bleuuid::BleUuid},
    platform::{Adapter, PeripheralId},
};
use futures_util::{FutureExt, Stream, StreamExt};

use super::trouble;
use crate::sensors::{
    Trouble,
    bluetooth::{Advertisement, Sighting, Window},
};

pub struct Listener {
    adapter: Adapter,
    events: Pin<Box<dyn Stream<Item = CentralEvent> + Send>>,
    heard: HashMap<PeripheralId, PeripheralProperties>,
    window: Window,
}

impl Listener {
    pub async fn new(adapter: Adapter, window: Window) -> Result<Self, Trouble> {
        let mut events = adapter.events().await.map_err(trouble::of_btleplug)?;
        // btleplug begins with made-up events, all ready at once, for the devices that BlueZ knows.
        while let Some(Some(_)) = events.next().now_or_never() {}
        Ok(Self { adapter, events, heard: HashMap::new(), window })
    }

    pub async fn until_powered_off(&mut self) {
        while let Some(event) = self.events.next().await {
            if let CentralEvent::StateUpdate(CentralState::PoweredOff) = event {
                return;
            }
            if let Some(sighting) = self.sighting(event).await {
                self.window.hear(sighting);
            }
        }
    }

    /// To be called before the scan stops, when BlueZ begins to forget.
    pub async fn finish(mut self) -> Window {
        // Older classic devices tell their name only when asked, after the inquiry.
        for (id, device) in &self.heard {
            if device.class.is_some()
                && device.advertisement_name.is_none()
                && let Some(device) = properties(&self.adapter, id).await
            {
                self.window.hear(sighting(&device, Advertisement::default()));
            }
        }
        self.window
    }

    async fn sighting(&mut self, event: CentralEvent) -> Option<Sighting> {
        let (mut rssi_dbm, mut manufacturers, mut services) = Default::default();
        let id = match event {
            CentralEvent::DeviceDiscovered(id) => {
                // Without a signal strength, it has connected or was loaded from disk.
                let mut device = properties(&self.adapter, &id).await?;
                rssi_dbm = Some(device.rssi?);
                manufacturers = std::mem::take(&mut device.manufacturer_data);
                services = std::mem::take(&mut device.service_data);
                self.heard.insert(id.clone(), device);
                id
            }
            CentralEvent::RssiUpdate { id, rssi } => {
                rssi_dbm = Some(rssi);
                id
            }
            CentralEvent::ManufacturerDataAdvertisement { id, manufacturer_data } => {
                manufacturers = manufacturer_data;
                id
            }
            CentralEvent::ServiceDataAdvertisement { id, service_data } => {
                services = service_data;
                id
            }
            _ => return None,
        };
        if !self.heard.contains_key(&id) {
            self.heard.insert(id.clone(), properties(&self.adapter, &id).await?);
        }
        let device = self.heard.get_mut(&id)?;
        device.rssi = rssi_dbm.or(device.rssi);

        let mut advertisement = Advertisement::default();
        for (company, data) in manufacturers {
            advertisement.add_manufacturer_data(company, &data);
        }
        for (uuid, data) in services {
            if let Some(service) = uuid.to_ble_u16() {
                advertisement.add_service_data(service, &data);
            }
        }
        Some(sighting(device, advertisement))
    }
}

/// `None` if the device is gone already.
async fn properties(adapter: &Adapter, id: &PeripheralId) -> Option<PeripheralProperties> {
    adapter.peripheral(id).await.ok()?.properties().await.ok()?
}

fn sighting(device: &PeripheralProperties, mut advertisement: Advertisement) -> Sighting {
    // Not `local_name`, which may be the user's alias for it, or the address.
    advertisement.name = device.advertisement_name.as_deref().map(Into::into);
    let mac = device.address.into_inner();
    Sighting { mac, rssi_dbm: device.rssi, class: device.class, advertisement }
}
